// Runlock does next to no computing, so the runtime need not follow CPU limits or label its memory.
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Runlock keeps a job from running twice. See runlock(1).
package main

import (
	"os"

	"runlock/cmd"
)

func main() { os.Exit(cmd.Main(os.Args[1:])) }
