// Works in an inlined function of the main goroutine, and in a method on another goroutine.
package main

var sink int

func inner(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += i ^ sink // the hot line
	}
}

func middle(rounds int) { inner(rounds) }

//go:noinline
func outer() {
	middle(60000000)
}

type worker struct{ done chan bool }

//go:noinline
func (w *worker) run() {
	outer()
	w.done <- true
}

func main() {
	outer()
	w := worker{make(chan bool)}
	go w.run()
	<-w.done
}
