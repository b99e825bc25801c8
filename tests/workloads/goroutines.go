// Goroutines that wait in known ways, for as many seconds as the first argument says. The second is
// the number that only wait on a channel. It prints a line once all have been started.
package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var sum int

//go:noinline
func awaitOrder(orders chan int) {
	sum += <-orders
}

//go:noinline
func awaitLock(lock *sync.Mutex) {
	lock.Lock()
}

//go:noinline
func awaitInput() {
	reader, writer, _ := os.Pipe()
	reader.Read(make([]byte, 1))
	writer.Close()
}

// This one keeps its thread.
//
//go:noinline
func awaitPipe() {
	var ends [2]int
	syscall.Pipe(ends[:])
	for {
		syscall.Read(ends[0], make([]byte, 1))
	}
}

// Its thread sleeps for as long as it does.
//
//go:noinline
func awaitOnOwnThread(orders chan int) {
	runtime.LockOSThread()
	<-orders
}

//go:noinline
func longNap() {
	time.Sleep(30 * time.Millisecond)
}

//go:noinline
func shortNap() {
	time.Sleep(10 * time.Millisecond)
}

//go:noinline
func spin() {
	for start := time.Now(); time.Since(start) < 10*time.Millisecond; {
		for round := 0; round < 10000; round++ {
			sum += round
		}
	}
}

// Its calls wait at the same depth, and differ only in a return address. At the end it prints the
// microseconds that each has taken.
//
//go:noinline
func alternate(length time.Duration) {
	var spent [3]time.Duration
	for start := time.Now(); time.Since(start) < length; {
		for index, step := range []func(){longNap, shortNap, spin} {
			before := time.Now()
			step()
			spent[index] += time.Since(before)
		}
	}
	println("spent", spent[0]/time.Microsecond, spent[1]/time.Microsecond, spent[2]/time.Microsecond)
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	count, _ := strconv.Atoi(os.Args[2])
	orders := make(chan int)
	for index := 0; index < count; index++ {
		go awaitOrder(orders)
	}
	var lock sync.Mutex
	lock.Lock()
	go awaitLock(&lock)
	go awaitInput()
	go awaitPipe()
	go awaitOnOwnThread(orders)
	runtime.GC()
	os.Stdout.WriteString("ready\n")
	alternate(time.Duration(seconds * float64(time.Second)))
}
