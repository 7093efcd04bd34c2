package main

import (
	"context"
	"io"
	"strings"
	"testing"
)

func TestOnlyAReportThatWasAskedForCanFailACall(t *testing.T) {
	for _, automatic := range []bool{false, true} {
		var stdout strings.Builder
		ctx := context.WithValue(t.Context(), handoverKey{}, &handover{View: automatic})
		c := &console{ctx: ctx, stdout: &stdout, stderr: io.Discard, json: true, report: "page.html"}
		err := c.print(&modelsResult{}) // This result cannot be drawn.
		if noted := strings.Contains(stdout.String(), "shows no report"); (err == nil) != automatic || noted != automatic {
			t.Errorf("automatic %v: error %v, output %s", automatic, err, stdout.String())
		}
	}
}
