package guard

import (
	"context"

	"runlock/backends"
	"runlock/guard/health"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// RunOn is Run on a simulated system.
func RunOn(s system.System, backend backends.Backend, req Request) Outcome {
	req.simulated = s
	return Run(backend, req)
}

// PauseOn is SetPause on a simulated system.
func PauseOn(ctx context.Context, s system.System, backend backends.Backend, req PauseRequest) ([]notes.Pause, error) {
	req.simulated = s
	return SetPause(ctx, backend, req)
}

// SurveyOn is Survey on a simulated system.
func SurveyOn(ctx context.Context, s system.System, backend backends.Backend, req SurveyRequest) ([]health.Report, error) {
	req.simulated = s
	return Survey(ctx, backend, req)
}

// StopOn is Stop on a simulated system.
func StopOn(ctx context.Context, s system.System, backend backends.Backend, req StopRequest) ([]backends.LockStatus, error) {
	req.simulated = s
	return Stop(ctx, backend, req)
}

// ForgetOn is Forget on a simulated system.
func ForgetOn(ctx context.Context, s system.System, backend backends.Backend, name string) error {
	return forget(ctx, system.On(s), backend, name)
}
