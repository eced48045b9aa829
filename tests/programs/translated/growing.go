// Goroutines whose stacks grow, wait, shrink and move, and which then do work of a known size.
package main

import (
	"runtime"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var room [64]int
	room[depth%64] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + room[depth*7%64]
}

//go:noinline
func spin() (sum int) {
	for i := 0; i < 1000000; i++ {
		sum += i % 7
	}
	return sum
}

//go:noinline
func survive() {
	defer func() { recover() }()
	panic("on purpose")
}

//go:noinline
func work(grown *sync.WaitGroup, collected chan bool) int {
	sum := descend(300)
	grown.Done()
	<-collected
	survive()
	return sum + spin()
}

func main() {
	var grown sync.WaitGroup
	collected, sums := make(chan bool), make(chan int)
	for i := 0; i < 8; i++ {
		grown.Add(1)
		go func() { sums <- work(&grown, collected) }()
	}
	grown.Wait()
	runtime.GC()
	close(collected)
	for i := 0; i < 8; i++ {
		println(<-sums)
	}
}
