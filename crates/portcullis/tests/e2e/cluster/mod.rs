//! Tests against a real kube-apiserver. Each has its own, on loopback. The replicas of an installation
//! run under the rights of the ServiceAccount that `install` makes.

mod chart;
mod control_plane;
mod derived;
mod installation;
mod lifecycle;
mod operation;
mod proxy;
mod races;
mod references;
mod verdicts;
