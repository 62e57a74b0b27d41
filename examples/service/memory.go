package main

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/mca/mca/framework"
)

type memoryStore struct {
	folders *folders
	mu      sync.RWMutex
	entries map[string][]byte
}

func openMemory(_ context.Context, h *framework.Host) (Store, error) {
	s := &memoryStore{folders: foldersSoFar(h), entries: map[string][]byte{}}
	return s, takeOver(h, s)
}

func (s *memoryStore) Folders() *folders { return s.folders }

func (s *memoryStore) Get(key string) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	value, ok := s.entries[key]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return value, nil
}

func (s *memoryStore) Put(key string, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries[key] = value
	return nil
}

func (s *memoryStore) Delete(key string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.entries, key)
	return nil
}

func (s *memoryStore) Keys() ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.entries)), nil
}
