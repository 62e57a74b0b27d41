package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mca/mca/components/job"
)

// A manager keeps each task in exactly one place: waiting, assigned to one worker, or printed.
type manager struct {
	job      *job.Job
	taskSize int64
	out      io.Writer

	waiting  []int64
	assigned map[int]int64 // by worker
	idle     []int
	total    int64
}

func newManager(j *job.Job, tasks int, taskSize int64, out io.Writer) *manager {
	m := &manager{job: j, taskSize: taskSize, out: out, assigned: map[int]int64{}}
	for task := range int64(tasks) {
		m.waiting = append(m.waiting, task)
	}
	for worker := 1; worker < j.Size(); worker++ {
		m.idle = append(m.idle, worker)
	}
	return m
}

func (m *manager) run(ctx context.Context) error {
	for len(m.waiting)+len(m.assigned) > 0 {
		var err error
		switch {
		case len(m.waiting) > 0 && len(m.idle) > 0:
			err = m.assign(ctx)
		case len(m.assigned) > 0:
			err = m.collect(ctx)
		default: // no worker is left
			task := m.takeWaiting()
			err = m.record(task, countPrimes(task, m.taskSize), managerRank)
		}
		if err := m.recoverFrom(err); err != nil {
			return err
		}
	}
	// Idle workers have stayed until now, as a task could have come back.
	for _, worker := range m.idle {
		if err := m.recoverFrom(m.job.Send(ctx, worker, stopTag, nil)); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(m.out, "ok primes=%d lost=%v\n", m.total, m.job.Lost())
	return err
}

func (m *manager) takeWaiting() int64 {
	task := m.waiting[0]
	m.waiting = m.waiting[1:]
	return task
}

func (m *manager) assign(ctx context.Context) error {
	worker, task := m.idle[0], m.takeWaiting()
	m.idle, m.assigned[worker] = m.idle[1:], task
	return m.job.Send(ctx, worker, taskTag, job.Bytes([]int64{task}))
}

func (m *manager) collect(ctx context.Context) error {
	primes := make([]int64, 1)
	status, err := m.job.Recv(ctx, job.AnySource, resultTag, job.Bytes(primes))
	if err != nil {
		return err
	}
	worker := status.Source
	task, stillAssigned := m.assigned[worker]
	if !stillAssigned { // the worker was lost, and its task has been taken back
		return nil
	}
	delete(m.assigned, worker)
	m.idle = append(m.idle, worker)
	return m.record(task, primes[0], worker)
}

func (m *manager) record(task, primes int64, rank int) error {
	m.total += primes
	_, err := fmt.Fprintf(m.out, "task %d: %d primes, counted by rank %d\n", task, primes, rank)
	return err
}

// recoverFrom takes back the task of the worker that err names, if it has one. It returns any other error.
func (m *manager) recoverFrom(err error) error {
	lost, ok := errors.AsType[*job.PeerError](err)
	if !ok || lost.Rank == managerRank {
		return err
	}
	if task, wasAssigned := m.assigned[lost.Rank]; wasAssigned {
		delete(m.assigned, lost.Rank)
		m.waiting = append(m.waiting, task)
	}
	return nil
}
