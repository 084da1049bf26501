//! A shared crawl through kills and pauses of its workers, and through restarts and failovers of Redis.

use std::time::{Duration, Instant};

use crate::common::*;
use crate::politeness::assert_paced;
use crate::support::redis::Redis;
use crate::workers::{Web, assert_each_page_once};

/// One worker is killed for good, one is paused past its lease, and Redis loses its newest writes.
fn survive_faults(web: &Web, redis: &mut Redis, args: &[&str], loses_writes: bool) {
    let dirs = [(); 3].map(|()| Dir::new());
    let [doomed, sleeper, steady] = [0, 1, 2].map(|index| web.worker(redis, &dirs[index], args));
    wait_until(|| {
        web.served() > web.pages / 5
            && dirs.iter().all(|dir| {
                dir.file("pages.jsonl")
                    .metadata()
                    .is_ok_and(|file| file.len() > 0)
            })
    });
    kill(doomed);
    signal(&sleeper, "STOP");
    let paused = Instant::now();
    std::thread::sleep(Duration::from_secs(2));
    redis.restart(if loses_writes { 200_000 } else { 0 });
    std::thread::sleep(Duration::from_secs(17).saturating_sub(paused.elapsed()));
    signal(&sleeper, "CONT");
    assert!(expect(0, &finish(steady)).contains("Redis is back"));
    expect(0, &finish(sleeper));
    assert_each_page_once(&dirs, web.pages);

    let gaps = web.servers.iter().flat_map(|server| {
        server
            .log()
            .windows(2)
            .map(|pair| pair[1].at - pair[0].at)
            .collect::<Vec<_>>()
    });
    println!(
        "{} pages took {} requests; the longest that a host went unvisited was {:.1?}",
        web.pages,
        web.served(),
        gaps.max().unwrap()
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_kill_a_pause_and_a_restart_of_redis_lose_no_page() {
    survive_faults(
        &Web::new(10_000),
        &mut Redis::start(&["--appendonly", "yes"]),
        &["--per-host", "4"],
        true,
    );
}

#[test]
#[ignore = "needs redis-server"]
fn the_rate_holds_across_the_fleet_through_the_same_faults() {
    let web = Web::new(200);
    survive_faults(
        &web,
        &mut Redis::start(&["--appendonly", "yes"]),
        &["--rate", "20"],
        true,
    );
    web.servers
        .iter()
        .for_each(|server| assert_paced(&server.log(), Duration::from_millis(50)));
}

#[test]
#[ignore = "needs redis-server"]
fn the_same_faults_on_a_cluster_lose_no_page() {
    let mut nodes = Redis::cluster::<3>();
    survive_faults(
        &Web::new(10_000),
        &mut nodes[0],
        &["--per-host", "4"],
        false,
    );
    assert!(
        nodes
            .iter()
            .all(|node| node.command(&["dbsize"]).trim() != "0")
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_that_has_lost_everything_is_sent_it_again() {
    let (web, mut redis, dirs) = (Web::new(1000), Redis::start(&[]), [Dir::new()]);
    let worker = web.worker(&redis, &dirs[0], &[]);
    wait_until(|| web.served() > web.pages / 2);
    redis.restart(0);
    expect(0, &finish(worker));
    assert_each_page_once(&dirs, web.pages);
}

#[test]
#[ignore = "needs redis-server"]
fn the_crawl_goes_on_when_the_named_node_fails_over() {
    let (web, mut nodes, dirs) = (Web::new(100), Redis::cluster::<6>(), [Dir::new()]);
    nodes[0].wait_for(&["info", "replication"], "state=online");
    let worker = web.worker(&nodes[0], &dirs[0], &["--rate", "20"]);
    wait_until(|| web.served() > web.pages / 4);
    nodes[0].stop();
    expect(0, &finish(worker));
    assert_each_page_once(&dirs, web.pages);
}

#[test]
#[ignore = "needs redis-server"]
fn slots_can_migrate_during_a_crawl() {
    let (web, nodes, dirs) = (Web::new(200), Redis::cluster::<3>(), [Dir::new()]);
    let worker = web.worker(&nodes[0], &dirs[0], &["--rate", "20"]);
    wait_until(|| web.served() > web.pages / 10);
    let [from, to] = [0, 1].map(|node| nodes[node].command(&["cluster", "myid"]).trim().to_owned());
    let (mut moved, port) = (0, nodes[1].url().rsplit(':').next().unwrap().to_owned());
    for key in nodes[0].command(&["keys", "*:seen"]).lines() {
        let slot = nodes[0]
            .command(&["cluster", "keyslot", key])
            .trim()
            .to_owned();
        nodes[1].command(&["cluster", "setslot", &slot, "importing", &from]);
        nodes[0].command(&["cluster", "setslot", &slot, "migrating", &to]);
        // Time for the worker to call the slot while it has two homes.
        std::thread::sleep(Duration::from_millis(500));
        for key in nodes[0]
            .command(&["cluster", "getkeysinslot", &slot, "1000"])
            .lines()
        {
            assert_eq!(
                nodes[0]
                    .command(&["migrate", "127.0.0.1", &port, key, "0", "5000"])
                    .trim(),
                "OK"
            );
            moved += 1;
        }
        [1, 0, 2]
            .iter()
            .for_each(|&node| _ = nodes[node].command(&["cluster", "setslot", &slot, "node", &to]));
    }
    expect(0, &finish(worker));
    assert!(moved > 0);
    assert_each_page_once(&dirs, web.pages);
}
