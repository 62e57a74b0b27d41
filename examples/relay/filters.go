package main

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/mca/mca/config"
	"github.com/mca/mca/framework"
)

var (
	dropPattern = config.New[*regexp.Regexp]("filter_drop_pattern", nil, "regular expression for the records to drop").Required()
	dropFilter  = filters.Component("drop", 20, openDrop).Params(dropPattern).Named().OnRequest()

	replacePattern = config.New[*regexp.Regexp]("filter_replace_pattern", nil, "regular expression for the text to replace").Required()
	replaceWith    = config.New("filter_replace_with", "", "what replaces it; ${1} is the first group").Check(checkOneLine)
	replaceFilter  = filters.Component("replace", 10, openReplace).Params(replacePattern, replaceWith).Named().OnRequest()
)

func checkOneLine(text string) error {
	if strings.ContainsAny(text, "\r\n") {
		return errors.New("want no line break, which would split the record")
	}
	return nil
}

func openDrop(_ context.Context, h *framework.Host) (Filter, error) {
	pattern := dropPattern.Get(h.Snapshot())
	return func(record string) (string, bool) { return record, !pattern.MatchString(record) }, nil
}

func openReplace(_ context.Context, h *framework.Host) (Filter, error) {
	pattern, with := replacePattern.Get(h.Snapshot()), replaceWith.Get(h.Snapshot())
	return func(record string) (string, bool) { return pattern.ReplaceAllString(record, with), true }, nil
}
