// Parks goroutines in known places, and writes each kind of dump of them into the current folder.
// With the argument "panic" or "quit", it then dies that way.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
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

func stacks() string {
	buffer := make([]byte, 1<<20)
	return string(buffer[:runtime.Stack(buffer, true)])
}

func main() {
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
	for s := ""; strings.Count(s, "[runn") != 1 || !strings.Contains(s, "syscall.Read"); s = stacks() {
		runtime.Gosched()
	}

	for debug := 0; debug <= 2; debug++ {
		file, _ := os.Create(fmt.Sprint("debug", debug))
		pprof.Lookup("goroutine").WriteTo(file, debug)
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
