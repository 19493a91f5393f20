package main

func Example() {
	main()
	// Unordered output:
	// ada 09:00-09:16 views: 3
	// ada 09:55-09:55 views: 1
	// bob 09:02-09:02 views: 1
	// bob 09:30-09:33 views: 2
}
