package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/polycover/polycover/mdp"
)

//go:embed peers.py
var peersScript string

// An attempt is a peer's best time or, if it has no Method, the time at which all its methods were cut off.
type attempt struct {
	Method  string
	Seconds float64
}

func (a attempt) String() string {
	if a.Method == "" {
		return fmt.Sprintf(">%.1f", 1000*a.Seconds)
	}
	return fmt.Sprintf("%.1f %s", 1000*a.Seconds, a.Method)
}

// timePeers hands the model's arrays and our values to peers.py.
func timePeers(ctx context.Context, folder string, m *mdp.Model, cells []*cell) error {
	rows := m.Rows()
	arrays := map[string]any{
		"first_pair": rows.FirstPair, "first_entry": rows.FirstEntry, "next": rows.Next,
		"probability": rows.Probability, "reward": rows.Reward,
	}
	for i, c := range cells {
		arrays[fmt.Sprint("values", i)] = c.result.Values
	}
	for name, array := range arrays {
		data, err := binary.Append(nil, binary.NativeEndian, array)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	request, err := json.Marshal(map[string]any{"folder": folder, "cells": cells, "tolerance": tolerance, "verbose": *verbose, "methods": *methods, "client": *client})
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, *python, "-c", peersScript)
	command.Stdin, command.Stderr = bytes.NewReader(request), os.Stderr
	reply, err := command.Output()
	if err != nil {
		return err
	}
	var attempts [][]attempt
	if err := json.Unmarshal(reply, &attempts); err != nil {
		return err
	}
	for i, c := range cells {
		if c.peers = attempts[i]; *client {
			c.peers, c.Seconds = c.peers[:1], c.peers[1].Seconds
		}
	}
	return nil
}
