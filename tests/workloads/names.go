// Spends its time in a method that is inlined, through another function, into fire.
package main

import "syscall"

type pot struct{ heat uint64 }

func (p *pot) dip() {
	for i := 0; i < 1000000; i++ {
		p.heat = p.heat*3 + 1
	}
}

func glaze(p *pot) {
	p.dip() // the call of dip
}

//go:noinline
func fire(p *pot) {
	glaze(p) // the call of glaze
}

func main() {
	var usage syscall.Rusage
	for usage.Utime.Nano() < 100e6 {
		fire(&pot{})
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			panic(err)
		}
	}
}
