package snippets

import _ "github.com/weirstream/weir/runner" // It registers --runner=weir.
