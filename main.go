// Runlock keeps a job from running twice. See runlock(1).
package main

import (
	"os"

	"runlock/cmd"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
