//go:build linux

package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var (
	cpuProfile  = flag.String("cpuprofile", "", "file for a CPU profile from SIGUSR1 to SIGUSR2")
	heapProfile = flag.String("heapprofile", "", "file for a heap profile at the end of that time; FILE.base has its start, for pprof -base")
)

// profileBetweenSignals lets the driver, which alone knows when the warm-up ends, mark the measured phase.
func profileBetweenSignals() {
	marks := make(chan os.Signal, 2)
	signal.Notify(marks, syscall.SIGUSR1, syscall.SIGUSR2)
	go func() {
		<-marks
		if err := profileAll(func() error { <-marks; return nil }); err != nil {
			log.Fatal("profiling: ", err)
		}
	}()
}

func profileAll(phase func() error) error {
	if *heapProfile != "" {
		if err := writeHeapProfile(*heapProfile + ".base"); err != nil {
			return err
		}
	}
	if err := profileCPU(phase); err != nil || *heapProfile == "" {
		return err
	}
	return writeHeapProfile(*heapProfile)
}

func profileCPU(phase func() error) error {
	if *cpuProfile == "" {
		return phase()
	}
	file, err := os.Create(*cpuProfile)
	if err != nil {
		return err
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = phase()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}

func writeHeapProfile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	runtime.GC() // A heap profile is as of the last collection.
	return errors.Join(pprof.WriteHeapProfile(file), file.Close())
}
