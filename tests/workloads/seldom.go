// As many goroutines as the first argument says, of which 1,500 wake once, over six seconds. Each
// of those waits in query and then in reply, for the milliseconds of the second argument. At the
// end it prints the microseconds that the two have taken.
package main

import (
	"math/rand"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const wakes = 1500

var inQuery, inReply int64

//go:noinline
func query(length time.Duration) {
	start := time.Now()
	time.Sleep(length)
	atomic.AddInt64(&inQuery, int64(time.Since(start)))
}

//go:noinline
func reply(length time.Duration) {
	start := time.Now()
	time.Sleep(length)
	atomic.AddInt64(&inReply, int64(time.Since(start)))
}

func serve(orders chan time.Duration, done *sync.WaitGroup) {
	for length := range orders {
		query(length)
		reply(length)
		done.Done()
	}
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	milliseconds, _ := strconv.Atoi(os.Args[2])
	var done sync.WaitGroup
	done.Add(wakes)
	orders := make([]chan time.Duration, count)
	for index := range orders {
		orders[index] = make(chan time.Duration)
		go serve(orders[index], &done)
	}
	// Until they no longer count as having run lately.
	time.Sleep(3 * time.Second)
	for _, index := range rand.Perm(count)[:wakes] {
		orders[index] <- time.Duration(milliseconds) * time.Millisecond
		time.Sleep(4 * time.Millisecond)
	}
	done.Wait()
	time.Sleep(time.Second)
	println("spent", inQuery/1000, inReply/1000)
}
