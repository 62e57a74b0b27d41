package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

// The sink is stateful, so while one file has failed the relay refuses records. Otherwise the other
// sinks would go on, and the relay would acknowledge records that this file lacks.
var (
	filePath = config.New("sink_file_path", "", "file to append the records to").Required()
	fileSink = sinks.Component("file", 20, openFile).Params(filePath).
			Named().Stateful().Retry(time.Second, time.Minute)
)

type logFile struct {
	host *framework.Host
	file *os.File
}

func openFile(_ context.Context, h *framework.Host) (Sink, error) {
	path := filePath.Get(h.Snapshot())
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	h.OnClose(func(context.Context) error { return file.Close() })
	if err := endLastLine(file); err != nil {
		return nil, err
	}
	return logFile{h, file}, syncFolder(filepath.Dir(path))
}

// endLastLine keeps the next record apart from one that a crash or a full disk has cut short.
func endLastLine(file *os.File) error {
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", file.Name())
	case info.Size() == 0:
		return nil
	}
	last := make([]byte, 1)
	if _, err := file.ReadAt(last, info.Size()-1); err != nil || last[0] == '\n' {
		return err
	}
	_, err = file.WriteString("\n")
	return err
}

// Write needs no lock, since an os.File finishes one write before it starts the next.
func (f logFile) Write(lines []byte) error {
	_, err := f.file.Write(lines)
	if err == nil {
		err = f.file.Sync()
	}
	if err != nil {
		f.host.Fail(err)
	}
	return err
}

// syncFolder makes the names of new files survive a power cut. Windows has no such call.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
