package flock

import "os"

// These have nothing to do, since a new file inherits its directory's access list.

func createForUser(_, _ string) bool { return false }
func makeDirsForUser(string)         {}
func haveOneOwner(_, _ string) bool  { return true }
func makeReadable(*os.File)          {}
