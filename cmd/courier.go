package cmd

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	courierBacklog = 256
	// flushTime is how long runlock stays for output that nobody takes.
	flushTime = 2 * time.Second
)

// A courier does writes in order, in the background. A full pipe or a hung disk must not keep
// runlock from stopping a job or renewing a lock. The zero value is ready, and costs nothing until used.
type courier struct {
	mu    sync.Mutex
	queue chan func()
}

// send drops the write if too many are stuck already.
func (c *courier) send(write func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue == nil {
		c.queue = make(chan func(), courierBacklog)
		go func() {
			// Left alone, Go ends the program when stderr's reader has gone, and the job with it.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			for write := range c.queue {
				write()
			}
		}()
	}
	select {
	case c.queue <- write:
	default:
	}
}

// flush reports whether everything sent so far was written in time.
func (c *courier) flush() bool {
	c.mu.Lock()
	used := c.queue != nil
	c.mu.Unlock()
	if !used {
		return true
	}
	done := make(chan struct{})
	c.send(func() { close(done) })
	select {
	case <-done:
		return true
	case <-time.After(flushTime):
		return false
	}
}
