package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/mca/mca/framework/internal/shape"
)

const (
	// requestTimeout is short: the handler answers from memory.
	requestTimeout   = 3 * time.Second
	maxResponseBytes = 32 << 20
)

// fetch asks the program for one kind of JSON.
func fetch[T any](ctx context.Context, p *program, what, name string) (answer T, err error) {
	address, query := *p.address, p.address.Query()
	query.Set("json", what)
	if name != "" {
		query.Set("name", name)
	}
	address.RawQuery = query.Encode()
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout, fmt.Errorf("nothing came within %s", requestTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return answer, err
	}
	request.Close = true // no idle connection outlives the command
	response, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return answer, fmt.Errorf("%s does not answer: %w", p, failed.Err)
	} else if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if response.Header.Get(shape.InspectHeader) == "" {
		return answer, fmt.Errorf("%s answers with status %d, but is no inspection handler; give the whole path, such as /debug/mca/", p, response.StatusCode)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponseBytes))
	if err == nil && response.StatusCode == http.StatusOK {
		err = json.Unmarshal(body, &answer)
	} else if err == nil {
		var failure shape.Failure
		if err = json.Unmarshal(body, &failure); err == nil {
			return answer, fmt.Errorf("%.500s", failure.Error)
		}
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return answer, fmt.Errorf("%s sent more than the limit of 32 MiB", p)
	} else if err != nil {
		return answer, fmt.Errorf("%s sent an answer that cannot be read: %w", p, err)
	}
	return answer, nil
}
