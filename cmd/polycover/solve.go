package main

type solveCommands struct{}
