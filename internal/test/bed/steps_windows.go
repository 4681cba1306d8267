package bed

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// Steps are what the test program does as a job. Each is a verb, or verb=value.
type steps struct {
	dir  string // for the files through which job and test talk
	list []string
}

var kernel32 = windows.NewLazySystemDLL("kernel32.dll")

func perform(s steps) {
	for i, step := range s.list {
		verb, value, _ := strings.Cut(step, "=")
		rest := s.list[i+1:]
		switch verb {
		case "say":
			fmt.Println(value)
		case "env":
			fmt.Println(os.Getenv(value))
		case "names":
			printVariableNames()
		case "note":
			note(s.dir, os.ExpandEnv(value))
		case "add":
			increment(value)
		case "sleep":
			length, err := time.ParseDuration(value + "s")
			check(err)
			time.Sleep(length)
		case "exit":
			code, err := strconv.ParseUint(value, 0, 32)
			check(err)
			os.Exit(int(code))
		case "enlist":
			enlist(s.dir)
		case "ready":
			enlist(s.dir)
			check(os.WriteFile(s.dir+"/ready", nil, 0o644))
		case "block":
			block(s.dir, value)
		case "witness":
			for _, process := range enlistedAlive(s.dir) {
				fmt.Println(process, "is alive")
			}
			fmt.Print(Alone)
		case "child": // performs the remaining steps
			exitAfter(start(s.command(rest...)))
		case "detach": // a child with no console, which blocks
			child := s.command("block=" + value)
			child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
			check(child.Start())
		case "run": // the rest is a command, which has no console among its streams
			exitAfter(start(exec.Command(rest[0], rest[1:]...)))
		case "onconsole":
			runOnConsole(rest, value == "leave")
		case "deaf": // ignores Ctrl-C, as the programs that it starts then do
			_, _, _ = kernel32.NewProc("SetConsoleCtrlHandler").Call(0, 1)
		case "trap":
			countInterrupts()
		case "press": // Ctrl-C, on this process's console
			check(windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0))
		default:
			log.Fatalf("there is no step %q", step)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// command returns this program as another process of the job.
func (s steps) command(list ...string) *exec.Cmd {
	self, err := os.Executable()
	check(err)
	return exec.Command(self, append([]string{"job", s.dir}, list...)...)
}

func start(child *exec.Cmd) *exec.Cmd {
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	check(child.Start())
	return child
}

func exitAfter(child *exec.Cmd) {
	_ = child.Wait()
	os.Exit(child.ProcessState.ExitCode())
}

// printVariableNames keeps the order of the environment block.
func printVariableNames() {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		fmt.Println(name)
	}
}

func note(dir, line string) {
	check(os.WriteFile(dir+"/notes", []byte(Read(dir+"/notes")+line+"\n"), 0o644))
}

func increment(path string) {
	n, _ := strconv.Atoi(strings.TrimSpace(Read(path)))
	time.Sleep(5 * time.Millisecond)
	check(os.WriteFile(path, fmt.Appendln(nil, n+1), 0o644))
}

// block waits for the job's release. If it is given a name, it first writes its PID to that file.
func block(dir, name string) {
	if name != "" {
		check(os.WriteFile(filepath.Join(dir, name), []byte(strconv.Itoa(os.Getpid())), 0o644))
	}
	end := time.Now().Add(5 * awaitLimit)
	for Exists(dir) && !Exists(dir+"/released") && time.Now().Before(end) {
		time.Sleep(50 * time.Millisecond)
	}
}

// runOnConsole gives a command this process's console as stdin, and stays on it or leaves it.
func runOnConsole(argv []string, leave bool) {
	console, err := os.OpenFile("CONIN$", os.O_RDWR, 0)
	check(err)
	signal.Notify(make(chan os.Signal, 8), os.Interrupt)
	child := exec.Command(argv[0], argv[1:]...)
	child.Stdin = console
	start(child)
	if leave {
		_, _, _ = kernel32.NewProc("FreeConsole").Call()
	}
	exitAfter(child)
}

// countInterrupts has the process print how often it heard Ctrl-C, and leave soon after the first.
func countInterrupts() {
	interrupts := make(chan os.Signal, 8)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		time.Sleep(300 * time.Millisecond)
		fmt.Println("interrupts:", 1+len(interrupts))
		os.Exit(7)
	}()
}
