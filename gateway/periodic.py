"""What a server does in the background. A command does none of it, as it may be run with another config."""

from gateway.events.watch import EventWatch
from gateway.quality.keeper import TargetKeeper
from gateway.reviews.upkeep import BacklogGauges, advance_queue
from gateway.service import Service
from gateway.store.file_access import FileAccessWatch


def start_periodic_work(service: Service) -> None:
    # On every replica.
    service.keep_running("key_use", service.key_use.run)
    service.keep_running("events", EventWatch(service.ledger, service.in_force, service.budgets).run)
    service.keep_running("job_leases", service.jobs.keep_leases)
    service.metrics.registry.register(backlogs := BacklogGauges(service.ledger, lambda: service.config.workspaces))
    service.keep_running("review_backlogs", backlogs.run)

    # On one replica at a time.
    service.jobs.add("review_queue", lambda: advance_queue(service.ledger, service.metrics), every=0.5)
    keeper = TargetKeeper(service.ledger, lambda: service.config, service.changes.refresh)
    service.jobs.add("error_targets", keeper.step, every=1)
    service.jobs.add("webhooks", service.webhooks.step, every=0.25)
    access = FileAccessWatch(service.ledger, lambda: (service.in_force.from_files.keyring, service.config.sign_in))
    service.jobs.add("file_access", access.step, every=1)
    upkeep, retention_days = service.ledger.maintenance, service.config.retention_days
    service.jobs.add("ledger_upkeep", lambda: upkeep.step(retention_days, service.config.workspaces.values()), every=2)
