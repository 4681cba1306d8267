//go:build linux

package bed

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
)

// Left to chance, so many ports would hold about twenty pairs.
const portsPerProgram = 500

func TestNoPortIsHandedOutTwice(t *testing.T) {
	const secondProgram = "RUNLOCK_TEST_PRINT_PORTS"
	var ports []string
	for range portsPerProgram {
		ports = append(ports, FreePort(t))
	}
	if os.Getenv(secondProgram) != "" {
		fmt.Println(strings.Join(ports, " "))
		return
	}
	runtime.GC() // which must end no reservation
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), secondProgram+"=1")
	out, err := cmd.Output()
	Must(t, err)
	line, _, _ := strings.Cut(string(out), "\n")

	distinct := map[string]bool{}
	for _, port := range append(ports, strings.Fields(line)...) {
		distinct[port] = true
	}
	if len(distinct) != 2*portsPerProgram {
		t.Errorf("two programs got %d different ports, want %d", len(distinct), 2*portsPerProgram)
	}
}

func TestFreePortIsFreeBesideForks(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var forks sync.WaitGroup
	defer forks.Wait()
	defer stop()
	forks.Go(func() {
		for ctx.Err() == nil {
			_ = exec.Command("true").Run()
		}
	})
	for range 200 {
		listener, err := net.Listen("tcp", "127.0.0.1:"+FreePort(t))
		Must(t, err)
		Must(t, listener.Close())
	}
}
