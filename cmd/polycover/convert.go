package main

type fileCommands struct {
	Models modelsCommand `cmd:"" help:"List the built-in models and their parameters."`
}
