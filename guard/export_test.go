package guard

import (
	"context"

	"runlock/guard/system"
)

// RunOn is Run on a simulated system.
func RunOn(s system.System, backend Backend, req Request) Outcome {
	req.simulated = s
	return Run(backend, req)
}

// PauseOn is SetPause on a simulated system.
func PauseOn(ctx context.Context, s system.System, backend Backend, req PauseRequest) ([]Pause, error) {
	req.simulated = s
	return SetPause(ctx, backend, req)
}

// SurveyOn is Survey on a simulated system.
func SurveyOn(ctx context.Context, s system.System, backend Backend, req SurveyRequest) ([]Report, error) {
	return survey(ctx, system.On(s), backend, req)
}

// StopOn is StopWithin on a simulated system.
func StopOn(ctx context.Context, s system.System, backend Backend, req StopRequest) ([]Sighting, error) {
	req.simulated = s
	return StopWithin(ctx, backend, req)
}

// ForgetOn is Forget on a simulated system.
func ForgetOn(ctx context.Context, s system.System, backend Backend, name string) error {
	return forget(ctx, system.On(s), backend, name)
}
