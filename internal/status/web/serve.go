package web

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Serve serves h at an address, which is on loopback if it is only a port.
func Serve(address string, h http.Handler, withProfiles bool, log *slog.Logger) (stop func(), err error) {
	if port := strings.TrimPrefix(address, ":"); strings.Trim(port, "0123456789") == "" {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give a free port, or host:port", err)
	}
	if withProfiles {
		h = addProfiles(h)
	}
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		h = onlyByLocalName(h)
	}
	server := &http.Server{
		Handler: h, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// net/http recovers its handlers' panics, but not one of this loop's. All that can panic here is the log's handler.
		defer func() { _ = recover() }()
		_ = server.Serve(listener) // The pipeline does not depend on its page.
	}()
	log.Info("serving the status page", "url", "http://"+listener.Addr().String()+"/")
	return func() {
		_ = server.Close()
		<-ended
	}, nil
}

// onlyByLocalName keeps a web site from reading the page by pointing its own name at the loopback address.
func onlyByLocalName(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if host != "localhost" && !strings.HasSuffix(host, ".localhost") && net.ParseIP(host) == nil {
			http.Error(w, "this page is on loopback, and answers only to localhost or an IP address", http.StatusMisdirectedRequest)
			return
		}
		h.ServeHTTP(w, r)
	})
}
