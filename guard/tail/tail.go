// Package tail passes a job's stderr on, and keeps its end.
//
// While the job runs, a slow reader slows the job, as it would without runlock. It delays nothing else.
package tail

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// KeptBytes is how much of the end is kept.
	KeptBytes = 2 << 10

	chunkBytes = 32 << 10
	// mostLeftBytes is more than a pipe holds. Anything beyond it is a daemon's.
	mostLeftBytes = 2 << 20
	// The pipe gets about a second to close after the job's end. That is counted in steps, which a suspension cannot use up.
	closeSteps, closeStep = 10, 100 * time.Millisecond
)

// A Pipe is a job's stderr.
type Pipe struct {
	// Input is the end for the job.
	Input *os.File

	jobOver chan struct{}
	closed  chan struct{} // no more is read
	ended   chan struct{} // End has returned
	written chan struct{} // all that was read has been passed on

	mu   sync.Mutex
	last []byte
	// left is what was read after the job's end, when reading no longer waits for writing.
	left []byte
}

// Open starts to pass on what is written to the pipe. The caller must call End.
func Open(out io.Writer) (*Pipe, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &Pipe{
		Input:   input,
		jobOver: make(chan struct{}),
		closed:  make(chan struct{}),
		ended:   make(chan struct{}),
		written: make(chan struct{}),
	}
	chunks := make(chan []byte)
	go p.read(output, chunks)
	go p.write(out, chunks)
	return p, nil
}

func (p *Pipe) read(output io.Reader, chunks chan<- []byte) {
	defer close(p.closed)
	buffer := make([]byte, chunkBytes)
	for leftBytes := 0; leftBytes < mostLeftBytes; {
		n, err := output.Read(buffer)
		if err != nil {
			return
		}
		chunk := bytes.Clone(buffer[:n])
		p.keep(chunk)
		if leftBytes == 0 { // else this chunk would overtake those
			select {
			case chunks <- chunk:
				continue
			case <-p.jobOver:
			}
		}
		leftBytes += n
		p.mu.Lock()
		p.left = append(p.left, chunk...)
		p.mu.Unlock()
	}
}

func (p *Pipe) keep(chunk []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.last = append(p.last, chunk[max(0, len(chunk)-KeptBytes):]...)
	p.last = p.last[max(0, len(p.last)-KeptBytes):]
}

// write ignores errors. A reader that has gone must not end the job, or hide why it failed.
func (p *Pipe) write(out io.Writer, chunks <-chan []byte) {
	defer close(p.written)
	for {
		select {
		case chunk := <-chunks:
			_, _ = out.Write(chunk)
		case <-p.ended:
			p.mu.Lock()
			left := p.left
			p.mu.Unlock()
			if len(left) > 0 {
				_, _ = out.Write(left)
			}
			return
		}
	}
}

// End is for when the job is over. It returns the end of what the job wrote, as valid UTF-8, and whether
// a process that the job has left still has the pipe.
func (p *Pipe) End() (last string, stillOpen bool) {
	defer close(p.ended)
	_ = p.Input.Close()
	close(p.jobOver)
	stillOpen = !p.awaitClose()
	p.mu.Lock()
	defer p.mu.Unlock()
	text := p.last
	for len(text) > 0 && !utf8.RuneStart(text[0]) { // the rest of a character that was cut
		text = text[1:]
	}
	return strings.ToValidUTF8(string(text), "?"), stillOpen || len(p.left) >= mostLeftBytes
}

func (p *Pipe) awaitClose() bool {
	for range closeSteps {
		select {
		case <-p.closed:
			return true
		case <-time.After(closeStep):
		}
	}
	return false
}

// Written is closed once End has returned, and all that the job wrote has been passed on.
func (p *Pipe) Written() <-chan struct{} { return p.written }
