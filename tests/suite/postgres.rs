//! Reaching a PostgreSQL server: logins, TLS, grants and poolers.

use crate::harness::*;

fn with_role(cluster: &Cluster) -> World {
    cluster.sql("CREATE ROLE alice LOGIN PASSWORD 'hu:sh@1'; CREATE SCHEMA kb AUTHORIZATION alice; CREATE ROLE bob LOGIN PASSWORD 'hush2'");
    World::empty_local()
}

#[test]
fn each_way_of_failing_to_get_in_names_its_cause_and_no_password() {
    let Some(cluster) = Cluster::start() else { return };
    let (w, port) = (with_role(&cluster), cluster.port);
    w.sh(&format!("KB_DATABASE=postgres://alice:hu%3Ash%401@127.0.0.1:{port}/postgres kb init"));
    w.attempt("kb add t").fails(2, "is in PostgreSQL");
    for (url, command, code, complaint) in [
        ("postgres://bob:hush2@127.0.0.1:1/postgres", "list", 4, "Connection refused"),
        (
            "postgres://bob:hush3@127.0.0.1:PORT/postgres",
            "list",
            2,
            "password authentication failed",
        ),
        ("postgres://bob@127.0.0.1:PORT/postgres", "list", 2, "password missing"),
        ("postgres://bob:hush2@127.0.0.1:PORT/absent", "list", 2, "\"absent\" does not exist"),
        ("postgres://bob:hush2@127.0.0.1:PORT/postgres", "list", 2, "lacks a grant"),
        ("postgres://bob:hush2@127.0.0.1:PORT/postgres", "add t", 2, "lacks a grant"),
        ("postgres://bob:hush2@127.0.0.1:PORT/postgres?schema=bobs", "list", 2, "kb init"),
        ("postgres://bob:hush2@127.0.0.1:PORT/postgres?schema=bobs", "init", 2, "lacks a grant"),
        ("postgres://bob:hush2@127.0.0.1:PORT/postgres?sslmode=require", "list", 2, "TLS"),
        ("mysql://bob:hush2@127.0.0.1/x", "list", 2, "must look like postgres://"),
    ] {
        let ran = w.attempt(&format!(
            "KB_DATABASE='{}' kb {command}",
            url.replace("PORT", &port.to_string())
        ));
        assert!(!ran.fails(code, complaint).err.contains("hush"));
    }
}

#[test]
fn a_run_keeps_its_board_through_a_broken_config_and_shows_no_password() {
    let Some(cluster) = Cluster::start() else { return };
    let w = with_role(&cluster);
    let database =
        format!("database = 'postgres://alice:hu%3Ash%401@127.0.0.1:{}/postgres'\n", cluster.port);
    w.write("board/config.toml", format!("{database}allow_commands = true"));
    w.sh("kb init");
    w.add_script("gate; kb-heartbeat --note heard; env; cat $KB_BRIEF /proc/$PPID/cmdline");
    w.launch(1);
    w.write("board/config.toml", "database = 'postgres://nobody@127.0.0.1:1/x'\nbroken");
    w.open_gate("go");
    wait_until("the supervisor to go", || w.processes().is_empty());
    w.write("board/config.toml", database + "broken");
    assert_eq!(json!([w.status(1), w.last_run(1)["note"]]), json!(["done", "heard"]));
    assert!(!w.attempt("kb log 1; kb export; kb doctor 2>&1").out.contains("sh%401"));
    assert!(!w.path("board/board.db").exists());
}

#[test]
fn tls_the_usual_variables_and_the_password_file_work() {
    let Some(cluster) = Cluster::lay_out() else { return };
    cluster.world.sh("key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
        for name in ca other; do openssl req -x509 $key -subj /CN=$name -keyout $name.key -out $name.crt; done
        openssl req $key -subj /CN=db -keyout data/server.key | openssl x509 -req -CA ca.crt -CAkey ca.key -CAcreateserial \\
            -extfile <(echo subjectAltName=DNS:localhost) -out data/server.crt
        sed -i 's/^host /hostssl /' data/pg_hba.conf");
    cluster.serve("", "-h 127.0.0.1 -c ssl=on");
    let w = with_role(&cluster);
    w.write("home/.pgpass", "# a comment\r\n*:*:*:bob:wrong\r\n*:*:postgres:alice:hu\\:sh@1\r\n");
    let with = |variables: &str, command: &str| {
        let base = format!(
            "KB_DATABASE=postgres:// PGHOST=localhost PGPORT={} PGUSER=alice PGDATABASE=postgres",
            cluster.port
        );
        w.attempt(&format!(
            "export {base} {}; {command}",
            variables.replace("DIR", &cluster.world.path("").display().to_string())
        ))
    };
    with("", "kb init").fails(2, "chmod 600");
    with(
        "PGSSLMODE=verify-full PGSSLROOTCERT=DIR/ca.crt",
        "chmod 600 home/.pgpass; kb init; echo allow_commands=true >board/config.toml
        kb add -- env -u PGHOST -u PGUSER HOME=/ kb-heartbeat; kb run --until-idle; kb wait",
    )
    .ok();
    with("PGCHANNELBINDING=require PGPASSFILE=/dev/absent PGPASSWORD=hu:sh@1", "kb list").ok();
    with("PGSSLMODE=verify-ca PGSSLROOTCERT=DIR/ca.crt PGHOST=127.0.0.1", "kb list").ok();
    with("PGSSLMODE=verify-full PGSSLROOTCERT=DIR/ca.crt PGHOST=127.0.0.1", "kb list")
        .fails(2, "not valid for name");
    with("PGSSLMODE=require PGSSLROOTCERT=DIR/other.crt", "kb list").fails(2, "UnknownIssuer");
    with("PGSSLMODE=disable", "kb list").fails(2, "no encryption");
}

#[test]
fn the_tools_work_through_pgbouncer_in_transaction_mode() {
    let Some(cluster) = Cluster::start() else { return };
    let port = Cluster::free_port();
    cluster.world.write("users", "\"admin\" \"\"\n");
    cluster.world.write("pool.ini", format!(
        "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
         auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n", cluster.port
    ));
    cluster.world.start(&format!("exec '{}' as-user pgbouncer --quiet pool.ini", Cluster::SCRIPT));
    wait_until("the pooler", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    let w = cluster.host_through(port, "max_running = 8");
    w.feed("kb add - -- kb-heartbeat --note pooled", "{}".repeat(40)).ok();
    w.sh("tick & tick & kb run --until-idle; wait; kb wait");
    assert_eq!((w.events("heartbeat").len(), w.events("claimed").len()), (40, 40));
}

#[test]
fn with_no_pooler_a_statement_is_prepared_once_for_many_transactions() {
    let Some(cluster) = Cluster::lay_out() else { return };
    cluster.serve("", "-h 127.0.0.1 -c log_min_duration_statement=0");
    let w = cluster.host("max_running = 1");
    w.feed("kb add - -- true", "{}".repeat(10)).ok();
    w.drain();
    let count = |step: &str| {
        let ask = format!("grep -c '{step} [^:]*: INSERT INTO runs' data.log");
        cluster.world.sh(&ask).trim().parse::<u32>().unwrap()
    };
    assert_eq!((count("parse"), count("execute")), (2, 10));
}

#[test]
fn idle_supervisors_hold_no_connection_and_kb_run_wakes_on_another_hosts_change() {
    let Some(cluster) = Cluster::start() else { return };
    let (a, b) = (cluster.host("max_running = 20"), cluster.host(""));
    a.feed("kb add - -- gate", "{}".repeat(10)).ok();
    a.tick();
    let count = |filter: &str| {
        cluster.sql(&format!(
            "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'kb' {filter}"
        ))
    };
    wait_until("the connections to close", || count("") == "0");
    a.start("exec kb run --interval 1h");
    wait_until("kb run to listen", || count("") == "2");
    b.sh("kb add --workspace scratch -- true | kb wait -; kb cancel 1");
    wait_until("the cancel to arrive", || b.status(1) == "cancelled");

    cluster.halt();
    b.attempt("kb list").fails(4, "Connection refused");
    cluster.serve("", "-h 127.0.0.1");
    b.sh("kb add --workspace scratch -- true | kb wait -");
    assert_eq!(b.lines("kb list --status running").len(), 9);
}

#[test]
fn libpqs_other_settings_are_taken_and_the_systems_roots_allow_no_plain_text() {
    let Some(cluster) = Cluster::start() else { return };
    let w = cluster.host("");
    let with =
        |settings: &str| w.attempt(&format!("KB_DATABASE=\"$KB_DATABASE&{settings}\" kb add t"));
    with("options=-c%20work_mem%3D8MB&target_session_attrs=read-write&keepalives_idle=30").ok();
    with("options=-c%20absent%3D1").fails(2, "absent");
    with("keepalives_idle=soon").fails(2, "whole number");
    with("sslrootcert=system").fails(2, "TLS");
    with("sslrootcert=system&sslmode=prefer").fails(2, "allows no plain text");
}

#[test]
fn an_old_kind_of_certificate_is_refused_with_the_way_out() {
    let Some(cluster) = Cluster::lay_out() else { return };
    cluster
        .world
        .sh("openssl req -newkey rsa:2048 -nodes -subj /CN=db -keyout data/server.key -out request
        openssl x509 -req -in request -signkey data/server.key -out data/server.crt");
    if !cluster.world.sh("openssl x509 -text -in data/server.crt").contains("Version: 1") {
        return left_out_for_want_of("an openssl that makes version 1 certificates");
    }
    cluster.serve("", "-h 127.0.0.1 -c ssl=on");
    let init = |settings: &str| {
        let url = format!("postgres://admin@127.0.0.1:{}/postgres{settings}", cluster.port);
        World::empty_local().attempt(&format!("KB_DATABASE={url} kb init"))
    };
    init("").fails(2, "add sslmode=disable");
    init("?sslmode=disable").ok();
}
