package main

// reportFlag goes with every command that has something to show.
type reportFlag struct {
	Report string `placeholder:"FILE.html" help:"Save a page of pictures that works offline."`
}

// AfterApply hands the path to the console, which checks and saves it with the other outputs.
func (f *reportFlag) AfterApply(c *console) error {
	c.report = f.Report
	return nil
}
