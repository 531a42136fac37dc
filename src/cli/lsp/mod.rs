//! `specgen lsp`: the protocol's loop, and the open documents.

mod document;

use std::collections::HashMap;

use clap::Args;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notes, Notification as _};
use lsp_types::request::{self as asks, Request as _};
use lsp_types::{
    CompletionOptions, HoverProviderCapability, OneOf, PublishDiagnosticsParams,
    ServerCapabilities, TextDocumentPositionParams, TextDocumentSyncKind, Uri,
};

use crate::{Failure, Outcome};
use document::Document;

/// Serve an editor over the Language Server Protocol, on standard input and output
#[derive(Args)]
pub struct Lsp {
    /// Some editors pass this. There is no other way to connect
    #[arg(long, hide = true)]
    stdio: bool,
}

/// The open documents, by their URIs.
#[derive(Default)]
struct Server(HashMap<String, Document>);

fn broken(error: impl std::fmt::Display) -> Failure {
    Failure::Message(format!("the connection to the editor failed: {error}"))
}

impl Lsp {
    pub fn run(self) -> Outcome {
        let (connection, threads) = Connection::stdio();
        let capabilities = ServerCapabilities {
            text_document_sync: Some(TextDocumentSyncKind::FULL.into()),
            definition_provider: Some(OneOf::Left(true)),
            references_provider: Some(OneOf::Left(true)),
            rename_provider: Some(OneOf::Left(true)),
            document_formatting_provider: Some(OneOf::Left(true)),
            hover_provider: Some(HoverProviderCapability::Simple(true)),
            completion_provider: Some(CompletionOptions::default()),
            ..ServerCapabilities::default()
        };
        connection.initialize(serde_json::json!(capabilities)).map_err(broken)?;
        let mut server = Server::default();
        for message in &connection.receiver {
            let answer = match message {
                Message::Request(request)
                    if connection.handle_shutdown(&request).map_err(broken)? =>
                {
                    break;
                }
                Message::Request(request) => Some(server.answer(request).into()),
                Message::Notification(note) => server.hear(note).map(Message::from),
                Message::Response(_) => None,
            };
            if let Some(answer) = answer {
                connection.sender.send(answer).map_err(broken)?;
            }
        }
        drop(connection);
        threads.join().map_err(broken).map(|()| true)
    }
}

impl Server {
    /// Gives the mistakes of the document that has changed.
    fn hear(&mut self, note: Notification) -> Option<Notification> {
        fn read<N: notes::Notification>(note: Notification) -> Option<N::Params> {
            note.extract(N::METHOD).ok()
        }
        let (uri, text) = match note.method.as_str() {
            notes::DidOpenTextDocument::METHOD => {
                let opened = read::<notes::DidOpenTextDocument>(note)?.text_document;
                (opened.uri, Some(opened.text))
            }
            notes::DidChangeTextDocument::METHOD => {
                let mut change = read::<notes::DidChangeTextDocument>(note)?;
                (change.text_document.uri, Some(change.content_changes.pop()?.text))
            }
            notes::DidCloseTextDocument::METHOD => {
                (read::<notes::DidCloseTextDocument>(note)?.text_document.uri, None)
            }
            _ => return None,
        };
        self.0.remove(uri.as_str());
        self.0.extend(text.map(|text| (uri.to_string(), Document::new(uri.clone(), &text))));
        let diagnostics = self.0.get(uri.as_str()).map(Document::mistakes).unwrap_or_default();
        let params = PublishDiagnosticsParams { uri, diagnostics, version: None };
        Some(Notification::new(notes::PublishDiagnostics::METHOD.to_owned(), params))
    }

    fn document(&self, uri: &Uri) -> Result<&Document, String> {
        self.0.get(uri.as_str()).ok_or_else(|| "that document is not open".to_owned())
    }

    fn at(&self, place: &TextDocumentPositionParams) -> Result<(&Document, usize), String> {
        let document = self.document(&place.text_document.uri)?;
        Ok((document, document.offset(place.position)))
    }

    fn answer(&self, request: Request) -> Response {
        fn with<R: asks::Request>(
            request: Request,
            work: impl FnOnce(R::Params) -> Result<R::Result, String>,
        ) -> Response {
            match serde_json::from_value(request.params).map(work) {
                Ok(Ok(result)) => Response::new_ok(request.id, result),
                Ok(Err(why)) => Response::new_err(request.id, ErrorCode::RequestFailed as i32, why),
                Err(error) => Response::new_err(
                    request.id,
                    ErrorCode::InvalidParams as i32,
                    error.to_string(),
                ),
            }
        }
        match request.method.as_str() {
            asks::GotoDefinition::METHOD => with::<asks::GotoDefinition>(request, |params| {
                let (document, offset) = self.at(&params.text_document_position_params)?;
                Ok(Some(document.locations(offset, |defines| defines).into()))
            }),
            asks::References::METHOD => {
                with::<asks::References>(request, |params| {
                    let (document, offset) = self.at(&params.text_document_position)?;
                    Ok(Some(document.locations(offset, |defines| {
                        !defines || params.context.include_declaration
                    })))
                })
            }
            asks::Rename::METHOD => with::<asks::Rename>(request, |params| {
                let (document, offset) = self.at(&params.text_document_position)?;
                document.rename(offset, &params.new_name).map(Some)
            }),
            asks::HoverRequest::METHOD => with::<asks::HoverRequest>(request, |params| {
                self.at(&params.text_document_position_params)
                    .map(|(document, offset)| document.hover(offset))
            }),
            asks::Completion::METHOD => with::<asks::Completion>(request, |params| {
                self.at(&params.text_document_position)
                    .map(|(document, offset)| Some(document.completions(offset).into()))
            }),
            asks::Formatting::METHOD => with::<asks::Formatting>(request, |params| {
                self.document(&params.text_document.uri).map(Document::formatting)
            }),
            other => Response::new_err(
                request.id,
                ErrorCode::MethodNotFound as i32,
                format!("no method {other}"),
            ),
        }
    }
}
