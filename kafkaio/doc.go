// Package kafkaio reads and writes Apache Kafka topics in Apache Beam Go
// pipelines, with no Java and no expansion service.
//
//	cluster := kafkaio.Cluster{BootstrapServers: []string{"localhost:9092"}}
//	records := kafkaio.Read(s, cluster, "orders")
//	kafkaio.Write(s, cluster, "orders-copy", records)
//
// On Weir's runner both are native, and what is read and written commits in one
// transaction. On other runners [Read] is a splittable DoFn and [Write] delivers
// at least once. Neither creates a topic.
package kafkaio
