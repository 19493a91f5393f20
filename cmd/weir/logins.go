package main

// The command has every login that needs no code, since its users cannot add an import.
import (
	_ "github.com/weirstream/weir/internal/kafka/mskiam"
	_ "github.com/weirstream/weir/internal/kafka/oauth"
)
