package status

import "golang.org/x/sys/windows"

// stdoutTakesColour is false for a console that would print the codes as they are.
func stdoutTakesColour() bool {
	var mode uint32
	err := windows.GetConsoleMode(windows.Stdout, &mode)
	return err == nil && mode&windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0
}
