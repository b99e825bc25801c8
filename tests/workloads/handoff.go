// Goroutines that wake one another as fast as they can, and more that spin than there are threads
// for, for as many seconds as the argument says. The waits are at one depth, so that a stack which
// is torn between two of them shows red calling blue.
package main

import (
	"os"
	"runtime"
	"strconv"
	"time"
)

//go:noinline
func redInner(channel chan int) { <-channel }

//go:noinline
func redOuter(channel chan int) { redInner(channel) }

//go:noinline
func blueInner(channel chan int) { <-channel }

//go:noinline
func blueOuter(channel chan int) { blueInner(channel) }

//go:noinline
func receive(channel chan int) {
	for {
		redOuter(channel)
		blueOuter(channel)
	}
}

//go:noinline
func send(channel chan int) {
	for {
		channel <- 1
	}
}

var sum int

// It has no frame and makes no call, so only a signal can preempt it.
//
//go:noinline
func leaf() {
	for round := 0; round < 1000000; round++ {
		sum += round
	}
}

//go:noinline
func spin() {
	for {
		leaf()
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	runtime.GOMAXPROCS(1)
	channel := make(chan int)
	go receive(channel)
	go send(channel)
	go spin()
	go spin()
	time.Sleep(time.Duration(seconds * float64(time.Second)))
}
