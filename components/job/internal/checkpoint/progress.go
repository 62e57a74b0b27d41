package checkpoint

import (
	"bufio"
	"sync"
	"sync/atomic"
	"time"
)

// reportEvery is well below the least time that a launcher waits for progress, which is a second.
const reportEvery = 100 * time.Millisecond

// A progress notes that a Save has come further, cheaply enough to do so at every write.
type progress struct{ made atomic.Bool }

func (p *progress) note() {
	if !p.made.Load() {
		p.made.Store(true)
	}
}

// watch calls report after each interval in which there was progress, until stop is called.
func (p *progress) watch(report func()) (stop func()) {
	ticker, done := time.NewTicker(reportEvery), make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				if p.made.Swap(false) {
					report()
				}
			}
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}

// A stateWriter hides the buffer's other methods. Without WriteString, a state in a string would be copied.
type stateWriter struct {
	buffer   *bufio.Writer
	progress *progress
}

func (w stateWriter) Write(data []byte) (int, error) {
	w.progress.note()
	return w.buffer.Write(data)
}

func (w stateWriter) WriteString(text string) (int, error) {
	w.progress.note()
	return w.buffer.WriteString(text)
}
