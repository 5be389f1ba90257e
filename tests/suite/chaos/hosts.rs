//! Three hosts in network namespaces and one server, with partitions, killed
//! hosts and a restarted database. `KB_CHAOS_HOST_FAULTS` sets how many faults.

use super::{Flag, feed, oracle, plain_task, setting};
use crate::harness::*;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// Some outlast the lease and its margin.
const OUTAGES: [u64; 4] = [500, 1500, 5000, 16_000];

/// Starts a process that keeps new namespaces alive, and returns the command that enters them, and its pid.
fn namespace(w: &World, name: &str, make: &str) -> (String, String) {
    w.start(&format!("exec {make} sh -c 'ip link set lo up; echo $$ >{name}.part; mv {name}.part {name}; exec sleep 7200'"));
    w.await_file(name);
    let pid = w.read(name).trim().to_owned();
    (format!("nsenter --target {pid} --user --net --preserve-credentials"), pid)
}

#[test]
fn the_promises_hold_across_hosts() {
    let Some(cluster) = Cluster::lay_out() else { return };
    let (seed, faults) = (setting("KB_SEED", 1), setting("KB_CHAOS_HOST_FAULTS", 12));
    let network = &cluster.world;
    let (in_hub, _) = namespace(network, "hub", "unshare --map-root-user --net");
    let serve = || cluster.serve(&in_hub, "-h '*'");
    serve();
    let mut judge = World::empty_local();
    judge.url = Some(format!(
        "postgres://admin@/postgres?host={}&port={}",
        network.path("data").display(),
        cluster.port
    ));
    let judge = judge.initialised("");
    judge.sh("mkdir locks");
    let config = format!(
        "ttl = '3s'\npickup = '2s'\nkill_grace = '100ms'\nexit_grace = '1h'\nfailure_limit = 1000\n\
         [profile.p]\ncommand = ['chaos-worker']\nfinish = 'call'\nenv = {{ W = {:?}, PAUSE = '0.7' }}",
        judge.path("")
    );
    let host = |n: usize| {
        let (inside, pid) =
            namespace(network, &format!("host{n}"), &format!("{in_hub} unshare --net"));
        network.sh(&format!(
            "{in_hub} sh -ec 'ip link add wire{n} type veth peer name eth0 netns {pid}; ip address add 10.0.{n}.1/24 dev wire{n}; ip link set wire{n} up'
            {inside} sh -ec 'ip address add 10.0.{n}.2/24 dev eth0; ip link set eth0 up'"
        ));
        let mut host = World::empty_local();
        host.url = Some(format!("postgres://admin@10.0.{n}.1:{}/postgres", cluster.port));
        host.prefix = inside.split(' ').map(Into::into).collect();
        host.initialised(&config)
    };
    let hosts = [0, 1, 2].map(host);

    let (is_over, added) = (AtomicBool::new(false), AtomicUsize::new(0));
    let (is_off, is_ailing) = (<[AtomicBool; 3]>::default(), <[AtomicBool; 3]>::default());
    let mut counts = BTreeMap::<&str, u64>::new();
    thread::scope(|scope| {
        let _flag = Flag(&is_over);
        for (n, script) in
            ["tick; sleep 0.3", "timeout 3 kb run", "timeout 3 kb run"].into_iter().enumerate()
        {
            let (hosts, is_over, is_off) = (&hosts, &is_over, &is_off);
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    hosts[n]
                        .command(if is_off[n].load(Relaxed) { "sleep 0.1" } else { script })
                        .output()
                        .unwrap();
                }
            });
        }
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                feed(&judge, &added, plain_task);
            }
        });
        let mut rng = fastrand::Rng::with_seed(seed);
        for number in 0..faults {
            thread::sleep(Duration::from_millis(rng.u64(1000..4000)));
            let kind = ["partition", "killed host", "partition", "restarted database"]
                [number as usize % 4];
            *counts.entry(kind).or_default() += 1;
            if kind == "restarted database" {
                cluster.halt();
                serve();
                continue;
            }
            let (n, outage) =
                (rng.usize(..3), Duration::from_millis(OUTAGES[(3 + number as usize / 2) % 4]));
            wait_until("the host's last fault to end", || !is_ailing[n].swap(true, Relaxed));
            let (hosts, is_off, is_ailing, in_hub) = (&hosts, &is_off, &is_ailing, &in_hub);
            scope.spawn(move || {
                // The cable goes first, so that the server hears of no connection's end.
                network.sh(&format!("{in_hub} ip link set wire{n} down"));
                if kind == "killed host" {
                    is_off[n].store(true, Relaxed);
                    hosts[n].kill_all();
                }
                thread::sleep(outage);
                network.sh(&format!("{in_hub} ip link set wire{n} up"));
                is_off[n].store(false, Relaxed);
                is_ailing[n].store(false, Relaxed);
            });
        }
        wait_until("the last fault to end", || is_ailing.iter().all(|host| !host.load(Relaxed)));
    });
    oracle::refuse_overlap(&judge);
    // For a moment after its cable is back, a host may still have no route.
    for host in &hosts {
        wait_until("a host to reach the board", || host.attempt("kb list").code == 0);
    }
    thread::scope(|scope| hosts.iter().for_each(|host| _ = scope.spawn(|| host.drain())));
    hosts
        .iter()
        .for_each(|host| wait_until("a host's last process to go", || host.processes().is_empty()));
    let figures = oracle::judge(&judge, added.into_inner(), true);
    println!("{:#}", json!({"seed": seed, "faults": counts, "figures": figures}));
}
