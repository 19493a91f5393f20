//go:build linux

package main

import (
	"math/rand/v2"
	"strings"
)

// vocabulary makes up words, which may repeat.
func vocabulary(random *rand.Rand, size int) []string {
	const consonants, vowels = "bcdfghklmnprstvw", "aeiou"
	words := make([]string, size)
	for i := range words {
		var word []byte
		for range 2 + random.IntN(3) {
			word = append(word, consonants[random.IntN(len(consonants))], vowels[random.IntN(len(vowels))])
		}
		words[i] = string(word)
	}
	return words
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func phrase(random *rand.Rand, words []string, length int) string {
	picked := make([]string, length)
	for i := range picked {
		picked[i] = pick(random, words)
	}
	return strings.Join(picked, " ")
}
