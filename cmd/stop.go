package cmd

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"runlock/guard"
	"runlock/guard/event"
)

func stopCommand(stderr *console, end *ending) *cobra.Command {
	var f lockFlags
	var wait setting[time.Duration]
	c := &cobra.Command{
		Use:   "stop [-w D] [BACKEND FLAGS] LOCK",
		Short: "have the holder of a lock end its job",
		Long: "Has the runlock that holds a lock end its job, on whichever host it runs.\n" +
			"Exits 0 once that run has let go or if the lock is free, 121 if the wait runs\n" +
			"out, and 125 otherwise.\n\n" + lockHelp,
		RunE: func(c *cobra.Command, _ []string) error {
			name, given, err := f.target(c.Flags())
			if err != nil {
				return err
			}
			if !given {
				return errors.New("stop needs a lock; " +
					"write runlock stop NAME, and see runlock status for the names")
			}
			backend, err := f.backend.open()
			if err != nil {
				return err
			}
			defer func() { _ = backend.Close() }()
			remaining, err := guard.Stop(c.Context(), backend, guard.StopRequest{
				Name:    name,
				Wait:    wait.or(guard.Forever),
				Observe: func(e event.Event) { stderr.say("%s", stillWaiting(name, e)) },
			})
			for _, line := range majorWarnings(backend) {
				stderr.say("%s", line)
			}
			if len(remaining) > 0 {
				stderr.say("%s%s", gaveUp(wait.value, name, heldBy(remaining)), requestStands)
				end.status = exitWaitedOut
			}
			return explain(err)
		},
	}
	wait.define(c.Flags(), "wait", "w", "D", parseWait, "wait up to D for the holder (default forever)")
	f.addTo(c)
	return c
}
