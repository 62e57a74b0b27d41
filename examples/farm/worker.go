package main

import (
	"context"
	"os"

	"github.com/mca/mca/components/job"
)

const managerRank = 0

// A task is its number, a result is one count, and a stop has no data.
const (
	taskTag = iota
	resultTag
	stopTag
)

// work fails if the manager is lost. The loss of another worker does not concern it.
func work(ctx context.Context, j *job.Job, taskSize int64, killsItself bool) error {
	task := make([]int64, 1)
	for {
		status, err := j.Recv(ctx, managerRank, job.AnyTag, job.Bytes(task))
		if err != nil || status.Tag == stopTag {
			return err
		}
		primes := countPrimes(task[0], taskSize)
		if killsItself {
			return killThisProcess()
		}
		if err := j.Send(ctx, managerRank, resultTag, job.Bytes([]int64{primes})); err != nil {
			return err
		}
	}
}

func killThisProcess() error {
	process, err := os.FindProcess(os.Getpid())
	if err != nil {
		return err
	}
	return process.Kill()
}

func countPrimes(task, taskSize int64) (primes int64) {
	for n := task * taskSize; n < (task+1)*taskSize; n++ {
		if isPrime(n) {
			primes++
		}
	}
	return primes
}

func isPrime(n int64) bool {
	for divisor := int64(2); divisor*divisor <= n; divisor++ {
		if n%divisor == 0 {
			return false
		}
	}
	return n >= 2
}
