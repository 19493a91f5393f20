package avro

import (
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// tree is a schema's nodes, with the definitions that its names stand for.
type tree struct {
	root        *avro.SchemaNode
	definitions map[*avro.SchemaNode]*avro.SchemaNode
}

func treeOf(s *avro.Schema) tree {
	t := tree{s.Root(), map[*avro.SchemaNode]*avro.SchemaNode{}}
	named, scopes := map[string]*avro.SchemaNode{}, map[*avro.SchemaNode]string{}
	var visit func(*avro.SchemaNode, string)
	visit = func(n *avro.SchemaNode, namespace string) {
		scopes[n] = namespace
		if isNamed(n) {
			named[fullName(n)] = n
			namespace = strings.TrimSuffix(fullName(n), shortName(n.Name))
		}
		for _, child := range children(n) {
			visit(child, namespace)
		}
	}
	visit(t.root, "")
	for n, namespace := range scopes {
		if definition := named[namespace+n.Type]; definition != nil {
			t.definitions[n] = definition
		} else if definition := named[strings.TrimPrefix(n.Type, ".")]; definition != nil {
			t.definitions[n] = definition
		}
	}
	return t
}

// defined returns the node, or the definition if it is only a name.
func (t tree) defined(n *avro.SchemaNode) *avro.SchemaNode {
	if definition := t.definitions[n]; definition != nil {
		return definition
	}
	return n
}

// choices returns the branches of a union, and any other node alone.
func (t tree) choices(n *avro.SchemaNode) (all []*avro.SchemaNode) {
	if n.Branches == nil {
		return []*avro.SchemaNode{t.defined(n)}
	}
	for i := range n.Branches {
		all = append(all, t.defined(&n.Branches[i]))
	}
	return all
}

func children(n *avro.SchemaNode) (all []*avro.SchemaNode) {
	for i := range n.Fields {
		all = append(all, &n.Fields[i].Type)
	}
	for i := range n.Branches {
		all = append(all, &n.Branches[i])
	}
	for _, child := range []*avro.SchemaNode{n.Items, n.Values} {
		if child != nil {
			all = append(all, child)
		}
	}
	return all
}

func isRecord(n *avro.SchemaNode) bool { return n.Type == "record" || n.Type == "error" }

func isNamed(n *avro.SchemaNode) bool { return isRecord(n) || n.Type == "enum" || n.Type == "fixed" }

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// fullName is also the name of a union's branch.
func fullName(n *avro.SchemaNode) string {
	switch {
	case !isNamed(n):
		return n.Type
	case n.Namespace == "" || strings.Contains(n.Name, "."):
		return n.Name
	}
	return n.Namespace + "." + n.Name
}

// optional returns the one branch of a union that is not null. Its values need no tag.
func (t tree) optional(n *avro.SchemaNode) *avro.SchemaNode {
	others := slices.DeleteFunc(t.choices(n), func(branch *avro.SchemaNode) bool { return branch.Type == "null" })
	if n.Branches == nil || len(others) != 1 {
		return nil
	}
	return others[0]
}

// member returns the node of a record's field, a map's value or a union's branch, or nil.
func (t tree) member(n *avro.SchemaNode, name string) *avro.SchemaNode {
	for i := range n.Fields {
		if n.Fields[i].Name == name {
			return &n.Fields[i].Type
		}
	}
	for i := range n.Branches {
		if branch := t.defined(&n.Branches[i]); fullName(branch) == name {
			return branch
		}
	}
	return n.Values
}
