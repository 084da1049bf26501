//! The parts of a crawl, joined. Calls go one way: the dispatcher, the recorder and the rescan call
//! admission, and all of them call the crawl DB.

use std::sync::Arc;

use super::admission::{Admission, Route, SkipList};
use super::command::{Command, Steering};
use super::config::{Config, Share};
use super::dispatcher::Dispatcher;
use super::job::{Job, Outcome};
use super::live::Live;
use super::recorder::{Found, Recorder, moved_seed};
use super::rescan::{Passes, Rescan};
use super::secrets::Secrets;
use super::{CrawlError, End, resume, seeds};
use crate::crawldb::{CrawlDb, Progress, Refresh, UrlState};
use crate::fetch::CookieJar;
use crate::output::Page;
use crate::page::Hints;
use crate::settings::{Settings, Withheld};
use crate::store::{At, Moment, StoreError};

/// The caches are sized again each time that the list of hosts has grown by this much.
const ROOM_STEP: u64 = 1 << 20;

pub(super) struct Engine {
    config: Config,
    admission: Admission,
    dispatcher: Dispatcher,
    recorder: Recorder,
    rescan: Rescan,
    secrets: Secrets,
    cookies: Arc<CookieJar>,
    next_cookie_save: Moment,
    /// What the stored settings name as secrets.
    withheld: Withheld,
    /// What the list of hosts took when the caches were last sized.
    host_bytes: u64,
    /// The pages and sitemaps that this run has asked for.
    pub requests: u64,
    is_paused: bool,
    db: CrawlDb,
}

impl Engine {
    pub fn open(
        mut db: CrawlDb,
        route: Box<dyn Route>,
        config: Config,
        secrets: Secrets,
        cookies: Arc<CookieJar>,
        has_seeds: bool,
    ) -> Result<Self, CrawlError> {
        let (now, totals, is_first_run) = (Moment::now(), db.totals(), db.is_first_run());
        if !has_seeds && totals.resume.lacks_seeds {
            return Err(CrawlError::SeedsUnread);
        }
        if !has_seeds && is_first_run && !config.is_shared {
            return Err(CrawlError::NoSeeds);
        }
        // After a kill there is no telling when the last request was.
        let last_request = if totals.resume.is_running {
            now
        } else {
            totals.at.min(now)
        };
        db.frontier_mut().keep_pace_since(last_request);
        secrets.open(&mut db, has_seeds)?;
        let skip_list = SkipList::open(db.directory())?;
        note_admission(&mut db, &config, &skip_list, is_first_run);
        if !is_first_run {
            resume::announce(&db, &config.settings);
        }
        let withheld = secrets.withheld();
        config.settings.store(db.directory(), &withheld)?;
        Ok(Self {
            admission: Admission::new(&config, skip_list, route),
            dispatcher: Dispatcher::new(&config),
            recorder: Recorder::new(&config),
            rescan: Rescan::default(),
            config,
            secrets,
            cookies,
            next_cookie_save: Moment::default(),
            withheld,
            host_bytes: 0,
            requests: 0,
            is_paused: false,
            db,
        })
    }

    pub fn admit_seeds(
        &mut self,
        seeds: &[(String, Hints)],
        has_more: bool,
    ) -> Result<(), CrawlError> {
        let take = |(seed, hints): &(String, Hints)| {
            self.secrets
                .take_seed(&mut self.db, seed)
                .map(|url| (url, *hints))
        };
        let seeds: Vec<_> = seeds.iter().map(take).collect::<Result<_, _>>()?;
        if self.withheld != self.secrets.withheld() {
            self.withheld = self.secrets.withheld();
            self.config
                .settings
                .store(self.db.directory(), &self.withheld)?;
        }
        self.db
            .set_resume_state(|resume| resume.lacks_seeds = has_more);
        self.admission.admit_seeds(&mut self.db, &seeds)?;
        if !has_more {
            self.secrets.note_header_owners(&mut self.db);
        }
        Ok(self.flush()?)
    }

    /// Called once all seeds are in, before the first request.
    pub fn begin(&mut self, mut passes: Passes) -> Result<(), CrawlError> {
        // Whoever runs a crawl again that no host has answered has mended something.
        passes.retry_failed |= self.db.totals().counts.pages > 0
            && !self.db.frontier().any_has_answered()
            && !self.config.is_shared;
        self.secrets.require_all()?;
        self.dispatcher.budget = passes.due.and_then(|most| most.0);
        self.rescan = Rescan::plan(&mut self.db, passes, &self.config);
        self.db.set_resume_state(|resume| resume.is_running = true);
        self.db.commit()?;
        Ok(self.save_cookies()?)
    }

    /// Adds to `jobs` up to `room` that may start now. None starts during a rescan, which would
    /// otherwise meet that job's record after a kill.
    pub fn dispatch(&mut self, room: usize, jobs: &mut Vec<Job>) -> Result<(), StoreError> {
        if self.rescan.is_active() {
            return self.rescan.advance(&mut self.db, &mut self.admission);
        }
        (self.dispatcher).dispatch(&mut self.db, &mut self.admission, &self.secrets, room, jobs)
    }

    /// How many of the jobs make no request: they look for a host, or wait for the browser.
    pub fn side_jobs(&self) -> usize {
        self.db.frontier().locating() + self.rendering()
    }

    pub fn rendering(&self) -> usize {
        self.db.frontier().rendering()
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    pub fn obey(&mut self, command: Command) -> Result<(), StoreError> {
        match command {
            Command::Fetch(resource) => {
                self.dispatcher
                    .queue_resource(&mut self.db, &mut self.admission, resource)
            }
            Command::Inspect(answer) => drop(answer.send(Live::of(
                &self.db,
                &self.config.settings,
                self.progress(),
                self.requests,
                self.is_paused,
            )?)),
            Command::Steer(steering, answer) => match self.steer(steering) {
                Err(CrawlError::Store(error)) => return Err(error),
                outcome => drop(answer.send(outcome)),
            },
        }
        Ok(())
    }

    fn steer(&mut self, steering: Steering) -> Result<(), CrawlError> {
        let mut settings = self.config.settings.clone();
        match steering {
            Steering::Pause => self.is_paused = true,
            Steering::Resume => self.is_paused = false,
            Steering::AddSeeds(seeds) => {
                let seeds = seeds
                    .into_iter()
                    .map(|seed| seeds::without_secrets(seed, &settings));
                self.admission
                    .admit_seeds(&mut self.db, &seeds.collect::<Result<Vec<_>, _>>()?)?;
            }
            Steering::Exclude(pattern) => settings.exclude.push(pattern),
            Steering::Release(pattern) => settings.allow_traps.push(pattern),
            Steering::Rate(rate) => settings.rate = rate,
            Steering::MaxPages(limit) => settings.max_pages = limit,
            Steering::MaxPagesPerHost(limit) => settings.max_pages_per_host = limit,
            Steering::MaxDepth(limit)
                if limit.0.is_some() == settings.max_depth.0.is_some()
                    || !self.config.is_shared =>
            {
                settings.max_depth = limit
            }
            Steering::MaxDepth(_) => {
                return Err(CrawlError::NotForWorkers("setting or lifting --max-depth"));
            }
        }
        if settings != self.config.settings {
            self.reconfigure(settings)?;
        }
        if self.db.totals().resume.must_reconsider && !self.rescan.is_active() {
            self.rescan = Rescan::plan(&mut self.db, Passes::default(), &self.config);
        }
        Ok(self.db.commit()?)
    }

    fn reconfigure(&mut self, settings: Settings) -> Result<(), CrawlError> {
        let mut config = Config::new(settings)?;
        config.is_shared = self.config.is_shared;
        config.settings.store(self.db.directory(), &self.withheld)?;
        note_admission(
            &mut self.db,
            &config,
            &self.admission.rules.skip_list,
            false,
        );
        self.db
            .frontier_mut()
            .set_period(config.state().frontier.period, Moment::now());
        self.admission.rules.policy = config.policy.clone();
        self.admission.clear_cache();
        self.dispatcher.policy = config.policy.clone();
        self.recorder.configure(&config);
        self.config = config;
        Ok(())
    }

    /// Takes in what a job found. A record and its links commit together.
    pub fn complete(
        &mut self,
        mut outcome: Outcome,
        jobs: &mut Vec<Job>,
    ) -> Result<(), CrawlError> {
        let (db, admission) = (&mut self.db, &mut self.admission);
        if let Outcome::Rendered(origin, attempt) = outcome {
            db.frontier_mut().end_rendering(origin);
            outcome = Outcome::Page(origin, attempt, None);
        }
        let mut _memory = None;
        if let Outcome::Page(_, attempt, memory) = &mut outcome {
            _memory = memory.take();
            if !admission.route.may_commit(&attempt.task) {
                db.frontier_mut().abandon(attempt.offset);
                return Ok(admission
                    .route
                    .give_back(db, &attempt.task, attempt.offset)?);
            }
        }
        self.requests += u64::from(matches!(outcome, Outcome::Page(..)));
        let found = self.recorder.take(db, outcome)?;
        while let Some(attempt) = self.recorder.parked.next_cleared() {
            if self.admission.route.may_commit(&attempt.task) {
                let found = self
                    .recorder
                    .conclude(&mut self.db, attempt, UrlState::Done)?;
                self.admit(found)?;
            } else {
                self.admission
                    .route
                    .give_back(&mut self.db, &attempt.task, attempt.offset)?;
            }
        }
        match found {
            Found::Render(job) => jobs.push(*job),
            found => self.admit(found)?,
        }
        Ok(self.flush()?)
    }

    fn admit(&mut self, found: Found) -> Result<(), StoreError> {
        let (db, admission) = (&mut self.db, &mut self.admission);
        match found {
            Found::Nothing | Found::Render(_) => {}
            Found::Links {
                task,
                document,
                parent,
                is_css,
            } => {
                if let Some(moved) = moved_seed(&task, &document, &admission.rules.policy) {
                    admission.admit_hop(db, moved)?;
                }
                admission.admit_page(db, &task, &document, parent, is_css)?;
            }
            Found::Hop { task, sets_cookie } => {
                admission.admit_hop(db, task)?;
                if sets_cookie {
                    self.save_cookies_if_cheap()?;
                }
            }
            Found::Sitemaps { sitemaps, listed } => {
                sitemaps
                    .into_iter()
                    .try_for_each(|task| admission.admit_sitemap(db, task))?;
                listed.map_or(Ok(()), |(url, pages)| {
                    admission.admit_listed(db, &url, &pages)
                })?;
            }
            Found::Skip {
                task,
                offset,
                reason,
            } => admission
                .decider(db)
                .withdraw(&task, offset, reason.into())?,
        }
        Ok(())
    }

    /// Commits and saves what is due.
    pub fn flush(&mut self) -> Result<(), StoreError> {
        self.make_room_for_hosts();
        if self.db.flush(Moment::now())? {
            self.save_cookies()
        } else {
            Ok(())
        }
    }

    pub fn route(&mut self) -> &mut dyn Route {
        &mut *self.admission.route
    }

    pub fn step_route(&mut self) -> Result<(), CrawlError> {
        self.admission.step_route(&mut self.db)
    }

    pub fn leave_route(&mut self) -> bool {
        self.admission.route.leave(&mut self.db)
    }

    /// When there is next something to do, besides what jobs bring.
    pub fn next_due(&self, has_room: bool) -> Option<Moment> {
        let is_busy = self.dispatcher.has_more() || self.rescan.is_active();
        let start = is_busy
            .then(Moment::default)
            .or(self.db.frontier().next_alarm());
        let all = [
            start.filter(|_| has_room),
            self.db.next_flush(),
            self.admission.route.next_call(),
        ];
        all.into_iter().flatten().min()
    }

    /// Asked when no job is running: whether and why the crawl is over.
    pub fn end(&mut self) -> Option<End> {
        if self.dispatcher.budget == Some(0) && self.db.totals().counts.queued > 0 {
            return Some(End::PageLimit);
        }
        if self.dispatcher.has_more() || self.rescan.is_active() || !self.db.frontier().is_drained()
        {
            return None;
        }
        let has_listed = self.db.totals().resume.refresh == Refresh::Listing;
        if has_listed {
            self.db
                .set_resume_state(|resume| resume.refresh = Refresh::Queueing);
        }
        if has_listed || self.db.totals().resume.must_reconsider {
            self.rescan = Rescan::plan(&mut self.db, Passes::default(), &self.config);
            return None;
        }
        self.admission
            .route
            .end(&self.db, self.dispatcher.is_at_page_limit(&self.db))
    }

    pub fn close(&mut self, end: &End) -> Result<(), StoreError> {
        if !matches!(end, End::Stopped | End::TimeLimit) {
            // These chains cannot end in this run, and their hops were requested all the same.
            self.db.record_all_pending()?;
            self.db
                .set_resume_state(|resume| resume.refresh = Refresh::Idle);
        }
        self.db.set_resume_state(|resume| {
            resume.is_running = false;
            resume.is_pass_complete |= *end == End::Finished;
        });
        self.db.close()?;
        self.save_cookies()
    }

    pub fn progress(&self) -> Progress {
        let mut progress = self.db.progress();
        progress.totals.counts.queued = self.admission.route.queued(&self.db);
        progress
    }

    /// The pages that were committed since the last call, if they are streamed.
    pub fn take_pages(&mut self) -> Vec<Page> {
        self.db.take_pages()
    }

    /// The caches give way to the list of hosts, which cannot shrink, and to what is learned.
    fn make_room_for_hosts(&mut self) {
        let hosts = self.db.frontier().origin_bytes() + self.db.learner_bytes();
        if hosts >= self.host_bytes + ROOM_STEP {
            self.host_bytes = hosts;
            let less_hosts = |share: u64| share.saturating_sub(hosts / 2).max(share / 12);
            self.admission
                .limit_cache(less_hosts(self.config.memory(Share::RecentLinks)));
            self.db
                .limit_table(less_hosts(self.config.memory(Share::ExactSet)));
        }
    }

    /// A redirect's next hop may need its cookie after a kill. With a jar so large that saving
    /// would take a tenth of the time, some cookies wait for the next sync.
    fn save_cookies_if_cheap(&mut self) -> Result<(), StoreError> {
        let start = Moment::now();
        if start >= self.next_cookie_save {
            self.save_cookies()?;
            self.next_cookie_save = start + Moment::now().since(start) * 10;
        }
        Ok(())
    }

    fn save_cookies(&self) -> Result<(), StoreError> {
        self.cookies
            .save_if_changed()
            .at(self.db.directory().path())
    }
}

/// Other settings may release what the last ones skipped or held.
fn note_admission(db: &mut CrawlDb, config: &Config, skip_list: &SkipList, is_first: bool) {
    let admission = config.admission() ^ skip_list.identity();
    if admission != db.totals().resume.admission && !is_first {
        db.reconsider();
    }
    db.set_resume_state(|resume| resume.admission = admission);
}
