package supervise

import (
	"context"
	"os"
	"syscall"

	"runlock/guard/job"
)

// An Interrupted means that a signal ended a run before its job started.
type Interrupted struct{ Signal syscall.Signal }

func (i *Interrupted) Error() string { return "got " + i.Signal.String() }

// WatchSignals is for the time before the job starts. It returns a context that ends on a signal which would end
// a program, and drops all others. Once stop has returned, the signals are the supervisor's. It returns an
// [Interrupted] if such a signal has come, and may be called again.
func WatchSignals(signals <-chan os.Signal) (ctx context.Context, stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	var interrupted error
	take := func(sig os.Signal) {
		if interrupted == nil && job.Fatal(sig) {
			interrupted = &Interrupted{sig.(syscall.Signal)}
			cancel()
		}
	}
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			select {
			case sig := <-signals:
				take(sig)
			case <-ctx.Done():
			}
		}
		for len(signals) > 0 {
			take(<-signals)
		}
	}()
	return ctx, func() error {
		cancel()
		<-done
		return interrupted
	}
}
