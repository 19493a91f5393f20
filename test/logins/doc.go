// Package logins tests secured and managed clusters: tokens, rotation, topic policies and ACLs.
// With the tag kafka its tests share one Apache Kafka node of their own, which needs a JDK.
package logins
