package cmd

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"runlock/guard/notes"
)

// workDir returns the working directory of a run with a derived name, if its command may mean another
// job in another directory.
func (f *wrapFlags) workDir(argv []string) notes.WorkDir {
	commands := [][]string{argv}
	if f.line.given {
		commands = commandsOf(f.line.value)
	}
	if f.name.given || !slices.ContainsFunc(commands, dependsOnDir) {
		return notes.WorkDir{}
	}
	path, err := os.Getwd() // which prefers PWD
	if err != nil {
		return notes.WorkDir{}
	}
	resolved, _ := filepath.EvalSymlinks(path) // empty on failure
	resolved = cmp.Or(resolved, path)
	// JSON would change other bytes, and the stored path would then differ from this one.
	return notes.WorkDir{Path: strings.ToValidUTF8(path, "?"), Real: strings.ToValidUTF8(resolved, "?")}
}

// dependsOnDir is false if the program has a full path, and no argument names a file in the working directory.
func dependsOnDir(argv []string) bool {
	if !filepath.IsAbs(argv[0]) {
		return true
	}
	isHere := func(word string) bool { return !filepath.IsAbs(word) && exists(word) }
	return slices.ContainsFunc(argv[1:], func(arg string) bool {
		return isHere(arg) || slices.ContainsFunc(shellWordsOf(arg), isHere)
	})
}

// commandsOf splits a shell line roughly into its commands, up to a cd that leaves the working directory behind.
func commandsOf(line string) (commands [][]string) {
	line = strings.ReplaceAll(line, ">&", ">")
	for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";&|(\n", r) }) {
		words := shellWordsOf(command)
		if len(words) > 1 && words[0] == "cd" && filepath.IsAbs(words[1]) {
			break
		}
		if len(words) > 0 {
			commands = append(commands, words)
		}
	}
	return commands
}

// shellWordsOf splits a line roughly, to find the files in it. It also finds one in --config=app.ini.
func shellWordsOf(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n=;&|<>()'\"", r) })
}
