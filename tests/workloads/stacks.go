// Spins in a goroutine, in a leaf with no frame, while collections keep preempting it.
package main

import (
	"runtime"
	"time"
)

var sum int

//go:noinline
func leaf(rounds int) (total int) {
	for round := 0; round < rounds; round++ {
		total += round ^ total
	}
	return total
}

//go:noinline
func work(done chan bool) {
	for round := 0; round < 300; round++ {
		sum += leaf(1000000)
	}
	close(done)
}

func main() {
	done := make(chan bool)
	go work(done)
	for {
		select {
		case <-done:
			return
		case <-time.After(100 * time.Millisecond):
			runtime.GC()
		}
	}
}
