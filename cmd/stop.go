package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"runlock/guard"
)

func stopCommand() *cobra.Command {
	var f targetFlags
	c := &cobra.Command{
		Use:   "stop [BACKEND FLAGS] LOCK",
		Short: "have the holder of a lock end its job",
		Long: "Has the runlock that holds a lock end its job, on whichever host it runs.\n" +
			"Exits 0 once that run has let go or if the lock is free, and 125 otherwise.\n\n" + lockHelp,
		RunE: func(c *cobra.Command, args []string) error {
			name, given, err := f.target(c, args)
			if err != nil {
				return err
			}
			if !given {
				return errors.New("stop needs a lock; write runlock stop NAME, and see runlock status for the names")
			}
			backend, err := f.backend.open()
			if err != nil {
				return err
			}
			defer func() { _ = backend.Close() }()
			return explain(guard.Stop(c.Context(), backend, name))
		},
	}
	f.define(c)
	return c
}
