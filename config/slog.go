package config

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"

	"github.com/rs/zerolog"
)

// Slog returns a logger for [Options] that passes each entry, with its fields, on to one of log/slog.
func Slog(to *slog.Logger) *zerolog.Logger { return new(zerolog.New(slogWriter{to})) }

type slogWriter struct{ to *slog.Logger }

var slogLevels = map[zerolog.Level]slog.Level{
	zerolog.TraceLevel: slog.LevelDebug - 4, zerolog.DebugLevel: slog.LevelDebug, zerolog.WarnLevel: slog.LevelWarn,
	zerolog.ErrorLevel: slog.LevelError, zerolog.FatalLevel: slog.LevelError, zerolog.PanicLevel: slog.LevelError,
}

func (w slogWriter) Write(entry []byte) (int, error) { return w.WriteLevel(zerolog.InfoLevel, entry) }

// WriteLevel decodes the entry, since zerolog gives its fields in no other way.
func (w slogWriter) WriteLevel(level zerolog.Level, entry []byte) (int, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(entry))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return 0, err
	}
	message, _ := fields[zerolog.MessageFieldName].(string)
	delete(fields, zerolog.MessageFieldName)
	delete(fields, zerolog.LevelFieldName)
	var attributes []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		attributes = append(attributes, slog.Any(key, fields[key]))
	}
	w.to.LogAttrs(context.Background(), slogLevels[level], message, attributes...)
	return len(entry), nil
}
