// Writes a CPU, a heap and a block profile of itself into the current folder.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

var kept [][]byte
var state uint64

// A sample lands just after a slow instruction, which for the last division is in the caller.
func mix(x uint64) uint64 {
	x = (x*6364136223846793005 + 1) % (x | 12345)
	x = (x*6364136223846793005 + 1) % (x | 12345)
	return (x*6364136223846793005 + 1) % (x | 12345)
}

//go:noinline
func burn() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 300e6; {
		for i := uint64(0); i < 1e6; i++ {
			state = mix(state + i)
		}
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

//go:noinline
func hoard() {
	for i := 0; i < 8; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pb.gz")
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 1
	runtime.SetBlockProfileRate(1)
	pprof.StartCPUProfile(create("cpu"))
	burn()
	pprof.StopCPUProfile()
	hoard()
	<-time.After(20 * time.Millisecond)
	runtime.GC()
	for _, name := range []string{"heap", "allocs", "block"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
	}
}
