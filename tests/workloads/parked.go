// Parks goroutines in known places, and writes each kind of dump of them into the current folder.
// With the argument "panic" or "quit", it then dies that way.
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"
)

type Oven struct{ door sync.Mutex }

var never = make(chan int)

//go:noinline
func (oven *Oven) open() { oven.door.Lock() }

//go:noinline
func wait[T any](T) { <-never }

func glaze() { wait(1) }

//go:noinline
func descend(depth int) {
	if depth == 0 {
		time.Sleep(time.Hour)
	}
	descend(depth - 1)
}

func cool() {
	defer func() { select {} }()
	panic("cracked")
}

func read() {
	var pipe [2]int
	syscall.Pipe(pipe[:])
	syscall.Read(pipe[0], make([]byte, 1))
}

func othersAreParked(buffer []byte) bool {
	stacks := buffer[:runtime.Stack(buffer, true)]
	return bytes.Count(stacks, []byte("[runn")) == 1 && !bytes.Contains(stacks, []byte("[preempted")) &&
		bytes.Contains(stacks, []byte("syscall.Read"))
}

func main() {
	// Or a goroutine could be waiting for the collector, on its way to where it stays.
	debug.SetGCPercent(-1)
	oven := &Oven{}
	oven.door.Lock()
	for i := 0; i < 3; i++ {
		go oven.open()
	}
	go glaze()
	go pprof.Do(context.Background(), pprof.Labels("user", "a \"b\"]: c"), func(context.Context) { glaze() })
	go descend(300)
	go cool()
	go read()
	for buffer := make([]byte, 1<<20); !othersAreParked(buffer); {
		runtime.Gosched()
	}

	for level := 0; level <= 2; level++ {
		file, _ := os.Create(fmt.Sprint("debug", level))
		pprof.Lookup("goroutine").WriteTo(file, level)
		file.Close()
	}
	fmt.Println(runtime.NumGoroutine())
	switch os.Args[1] {
	case "panic":
		panic("too hot")
	case "quit":
		syscall.Kill(os.Getpid(), syscall.SIGQUIT)
		time.Sleep(time.Hour)
	}
}
