package main

func Example() {
	main()
	// Unordered output:
	// 09:50 ada abandoned: cups, kettle
	// 10:30 bob abandoned: tray
}
