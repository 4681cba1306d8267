package mysql

import (
	"fmt"

	"runlock/backends"
)

func (b *backend) Warnings() []backends.Warning {
	if len(b.ignoredParameters) == 0 {
		return nil
	}
	text := fmt.Sprintf("ignoring the unknown parameters %q of the --mysql URL; "+
		"check their spelling, or remove them", b.ignoredParameters)
	return []backends.Warning{{Text: text, Minor: true}}
}
